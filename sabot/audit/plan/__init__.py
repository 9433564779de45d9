"""From a pipeline's clean runs to the cells that will test it."""
