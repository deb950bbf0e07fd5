"""The state that services share, behind the ports in ports.py."""
