"""The residual network whose class-activation map is trained to lie on the nodule."""
