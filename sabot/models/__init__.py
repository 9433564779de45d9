"""Model calls: the transport seam, recordings, the meter, and local models."""
