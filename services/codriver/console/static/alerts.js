// The sound and the tab title that say a caller is waiting.

const MUTED = "codriver muted";
let audio;

export const muted = () => localStorage.getItem(MUTED) === "yes";
export const mute = (on) => localStorage.setItem(MUTED, on ? "yes" : "no");

/** A browser plays nothing until the page has been clicked or typed in. */
export const blocked = () => !muted() && navigator.userActivation?.hasBeenActive === false;

export function chime() {
  if (muted() || blocked()) return;
  audio ??= new AudioContext();
  audio.resume();
  [660, 880].forEach((frequency, place) => {
    const start = audio.currentTime + place * 0.11;
    const tone = new OscillatorNode(audio, { frequency });
    const volume = new GainNode(audio);
    volume.gain.setValueAtTime(0.12, start).exponentialRampToValueAtTime(0.001, start + 0.3);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.3);
  });
}

export function flag(waiting) {
  document.title = waiting ? "● A caller is waiting · codriver" : "Teach · codriver";
}
