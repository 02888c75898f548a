"""The distances that let time slip: a shift, DTW, ADTW and MSM."""
