"""The stages of reading delimited text: `decoding`, `dialect`, `pieces`, then `parsing` or its compiled twin."""
