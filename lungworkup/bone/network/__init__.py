"""The cascaded attention U-Net for bone lesions, and the network that names bones."""
