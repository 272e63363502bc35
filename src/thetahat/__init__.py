"""Maximum likelihood estimation that is right, or says why not."""
