// Laketune finds out why a Delta lakehouse is slow and fixes it.
package main

import (
	"os"

	"github.com/laketune/laketune/internal/cli"
)

func main() { os.Exit(cli.Main()) }
