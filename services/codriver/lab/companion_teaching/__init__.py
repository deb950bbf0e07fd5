"""The study of Chen et al. (2017), with the schemes of Chang et al. (2017) and `guided`."""
