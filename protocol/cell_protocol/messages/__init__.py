"""Every message, typed once. Each module holds one stage of the pipeline."""
