"""Users' tables of numbers: features, embeddings, social tags and other systems' scores."""
