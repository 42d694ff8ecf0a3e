"""The scene model: latent images, inference over poses, online EM, recursive merging and batch EM.

Equation numbers are those of Petrovic et al., "Recursive estimation of generative models of video" (2006).
"""
