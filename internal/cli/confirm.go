package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
)

// confirm prompts on stderr and reports whether the user answered yes.
func confirm(ctx context.Context) (bool, error) {
	fmt.Fprint(os.Stderr, "Go ahead? [y/N] ")
	defer fmt.Fprintln(os.Stderr)
	answer, err := interruptibly(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case err != nil && answer == "":
		return false, usagef("there was no answer, so nothing was changed: in a script, pass --yes")
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))), nil
}
