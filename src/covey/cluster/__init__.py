"""The clustering methods: one a file, or a folder with its kernels beside it."""
