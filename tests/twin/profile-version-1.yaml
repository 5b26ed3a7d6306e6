# A SonicTap rig profile. Every later release must read this file as it stands.
version: 1
notes: The hand in the east lab
spread: 0.2
spreads:
  mount_loss: 0.5
conditions:
  microphone_gain: [0.03, 0.02, 0.025, 0.019]
  highpass_hz: 1300
  tip_frequencies:
    - [990, 1930, 3985, 6829]
    - [958, 1969, 4199, 7062]
    - [977, 2089, 3846, 7418]
    - [991, 2046, 4286, 7623]
  tip_losses: [0.12, 0.06, 0.07, 0.05]
  tip_weights: [0.44, 0.26, 0.32, 0.23]
  tip_modulus: 2.8e9
  finger_stiffness: [6730, 6973, 7086, 5894]
  noise_floor: [1e-4, 9e-05, 0.00011, 0.00018]
  floor_spectrum: [0, 0, 0.1, 1.4, 1.3, -0.2, -0.6, -0.8, 1.4, 0.1, -0.3, -0.3, -0.3, -0.7, -1.2, 0.1]
  hum: 0.0002
  mains_hz: 50
  ambient_db: 45
  servo_noise: 0.004
  servo_tone_hz: 400
  servo_spectrum: 0
  arm_noise: 0.0004
  servo_zero: [0, 0.001, -0.002, 0]
  servo_friction: 0.05
  supply_scale: 1
  voltage_noise: 0.004
  mount_stiffness: 777200
  least_mount_hz: 70
  mount_loss: 0.3
