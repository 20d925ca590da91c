from pca2vae.cli import main

main()
