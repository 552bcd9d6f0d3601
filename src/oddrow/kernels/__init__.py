"""Arrays in, arrays out. A kernel's result for a row never depends on the other rows asked."""
