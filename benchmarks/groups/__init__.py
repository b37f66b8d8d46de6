"""Each module yields the races of one family of methods from `races()`."""
