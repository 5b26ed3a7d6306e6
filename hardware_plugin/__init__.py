"""The real backend: servos, microphones and the Panda, and an emulated rig to rehearse on."""
