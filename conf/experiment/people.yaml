# @package _global_
# Unseen people: the last 8 of the 40 are held out.
protocol: people
