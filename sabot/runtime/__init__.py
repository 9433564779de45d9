"""The run in progress: interception, patching and threads."""
