"""The LungStudy panel: batches and their review, training, evaluation and reader studies."""
