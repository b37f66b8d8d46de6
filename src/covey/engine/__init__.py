"""What every kernel stands on: compilation, vectors, threads, blocks of rows, memory and progress."""
