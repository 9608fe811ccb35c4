; :init is left to the camera.
(define (problem tower)
  (:domain blocks)
  (:objects red_block green_block blue_block yellow_block - block)
  (:init)
  (:goal (and (on red_block green_block) (on green_block blue_block) (on blue_block yellow_block))))
