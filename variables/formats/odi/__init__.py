"""Oracle Data Integrator: exports, saved tables and live repositories, all read as the rows of its tables."""
