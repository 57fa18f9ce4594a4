package cli

import (
	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/auth"
	"github.com/laketune/laketune/internal/target"
)

// accessFlags adds the global flags for authentication and storage access.
func (a *app) accessFlags(root *cobra.Command) {
	signIn := &auth.Credential{Prompt: complain}
	a.targets.SignIn = signIn
	a.targets.Directory = &target.Directory{}
	flags := root.PersistentFlags()
	flags.BoolVar(&a.targets.ReadOnly, "read-only", false, "block all writes to storage")
	choiceFlag(root, &signIn.Method, "auth", auth.Methods, "authentication `METHOD` for Azure and Fabric")
	flags.AddFlag(root.Flags().Lookup("auth"))
	flags.StringVar(&signIn.Tenant, "tenant", "", "the Entra tenant to sign in to, by `ID` or domain")
	flags.StringVar(&signIn.TokenCommand, "token-command", "", "shell `COMMAND` that prints a token for $LAKETUNE_TOKEN_SCOPE")
	flags.BoolVar(&a.targets.S3WritersAreSafe, "s3-writers-are-safe", false,
		"allow writing to S3: confirm that all other writers use conditional puts")
}
