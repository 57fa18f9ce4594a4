package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/run"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of the policy file, for editors",
		Example: "  laketune schema > laketune.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := os.Stdout.Write(policy.Schema(run.PolicyNames()))
			return err
		},
	}
}
