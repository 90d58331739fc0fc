"""Short-wave infrared spectra of drill core: absorption features, minerals, facies and ore."""
