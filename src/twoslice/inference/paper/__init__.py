"""The second paper's decoders and belief updates."""
