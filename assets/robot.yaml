# The rig, in SI units and radians. A file of your own needs only the keys that differ.
# "Estimate" marks what neither the SonicSense paper nor a maker states.

arm:  # Franka Emika Panda, from the Franka Control Interface documentation
  # Modified Denavit-Hartenberg rows (a, d, alpha) of the seven joints.
  links:
    - [0, 0.333, 0]
    - [0, 0, -1.5707963267948966]
    - [0, 0.316, 1.5707963267948966]
    - [0.0825, 0, 1.5707963267948966]
    - [-0.0825, 0.384, -1.5707963267948966]
    - [0, 0, 1.5707963267948966]
    - [0.088, 0, 1.5707963267948966]
  flange: 0.107  # from joint 7 to the flange, whose frame is the hand's frame
  lower: [-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973]
  upper: [2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973]
  speed: [2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61]
  acceleration: [15, 7.5, 10, 12.5, 15, 20, 20]
  # Plans stay this far inside the joint limits, clear of the controller's virtual walls.
  limit_margin: [0.24, 0.18, 0.18, 0.18, 0.07, 0.07, 0.07]
  link_radius: 0.085  # estimate: holds every link when swept along the arm's skeleton
  # Each side is reached with postures near these, which settles the elbow.
  postures:
    top: [-0.43, 0.12, 0.0, -1.76, 0.0, 1.88, -0.43]
    left: [0.03, 0.27, 0.12, -2.09, -1.49, 1.45, 0.79]
    back: [0.7, -0.99, -1.37, -2.56, 2.29, 2.76, 1.36]

hand:
  joint: [0.07845, 0.03429, 0.13691]  # finger 1's joint; the others mirror it in x and y
  finger_length: 0.076  # from the joint to the centre of the fingertip's pad
  finger_offset: 0.07853981633974483  # 4.5 degrees, by which the pad trails the servo's angle
  finger_travel: 3.141592653589793  # 0 is open; at 180 degrees opposite tips nearly meet
  palm: [0.19, 0.11, 0.14]  # estimate: size along x, y and z
  tip_radius: 0.01  # estimate
  link_radius: 0.006  # estimate
  knuckle_setback: 0.016  # estimate: how far the finger arches back from its chord
  tip_mass: 0.1  # two 40 g counterweights, and an estimate for the rest
  mass: 1.3  # estimate: printed parts, servos, counterweights and electronics
  centre_of_mass: [0, 0, 0.09]  # estimate

servos:  # Hiwonder LX-224; the ratings are second-hand
  step: 0.004188790204786391  # 0.24 degrees
  rated_voltage: 7.4
  free_speed: 5.2
  stall_torque: 1.96
  stall_current: 2.7
  supply_voltage: 7.4  # estimate
  # Estimate. The paper's 10 ohm would pull this supply under the servos' 6.5 V cut-off.
  resistor: 0.3
  shared_resistor: false  # one resistor for all four; about 0.08 ohm and a 0.03 V drop suit that
  contact_drop: 0.08  # estimate: volts below the moving baseline that mean contact
  poll_period: 0.026  # estimate: one round of position and voltage from all four

stage:  # the table is the plane z = 0 of the arm's base frame
  centre: [0.55, -0.25]  # of the raised base that carries the object
  height: 0.15  # estimate
  radius: 0.05  # estimate
  # Travel stays outside this cylinder on the base, so no object inside it is hit on the way.
  largest_object_radius: 0.1
  largest_object_height: 0.32
  margin: 0.015  # kept from that cylinder and from the table
  reach: 0.08  # primitives aim at most this far from the base's axis in x and in y

motion:  # the same on every backend
  travel_speed: 0.25  # of the hand, m/s
  approach_speed: 0.12  # of the hand where an object may be, m/s
  probe_speed: 0.06
  slide_speed: 0.05
  speed_fraction: 0.35  # of the joints' speed limits, outside shakes
  acceleration_fraction: 0.25
  tap_speed: 2.4  # of a closing finger, rad/s
  open_speed: 4.4
  dwell: 0.14  # s that the fingers rest on the object and listen
  squeeze: 0.1  # rad commanded past contact in a grasp
  slide_press: 0.04  # the same in a slide
  carry_height: 0.35  # of the hand above the base while it shakes an object
  shake_speed_fraction: 0.75
  shake_acceleration_fraction: 0.8
  wrist_speed: 1.8  # rad/s
  wrist_acceleration: 10
  # Of the horizontal shake. At 0.01 joint 1's torque would change about as fast as the arm's driver allows.
  shake_amplitude: 0.006
  shake_frequency: 3.7
  shake_seconds: 2.38
  upward_shift: 0.1
