# How the shipped weights are trained: see README.md in this folder.
batch: 64
lr: 0.003
weight_decay: 0.05
calm_epochs: 4
val_every: 100
keep: last
scale: 0.6
flip: 0.5
turn: 0.35
rotate: 20
stretch: 0.3
grey: 0.25
lens: 0.3
paste: 0.7
