"""Safe writes, whose a file is, and the tables that users hand us. It knows nothing of scans."""
