"""What compiled code is built from: the compiler, threads, vectors and blocks of rows."""
