"""The reference benchmark: task instances, pipelines and waves."""
