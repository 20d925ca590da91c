# @package _global_
# Unseen photos of known people: photos 9 and 10 of each are held out.
protocol: photos
