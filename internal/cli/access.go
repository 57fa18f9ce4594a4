package cli

import (
	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/auth"
	"github.com/laketune/laketune/internal/target"
)

// accessFlags adds the flags that say how every command reaches its stores.
func (a *app) accessFlags(root *cobra.Command) {
	signIn := &auth.Credential{Prompt: complain}
	a.targets.SignIn, a.targets.Directory = signIn, &target.Directory{}
	flags := root.PersistentFlags()
	flags.BoolVar(&a.targets.ReadOnly, "read-only", false, "block every write at the store")
	choiceFlag(root, &signIn.Method, "auth", auth.Methods, "the `METHOD` of signing in to Azure and Fabric")
	flags.AddFlag(root.Flags().Lookup("auth"))
	flags.StringVar(&signIn.Tenant, "tenant", "", "the Entra tenant to sign in to, by `ID` or domain")
	flags.StringVar(&signIn.TokenCommand, "token-command", "", "shell `COMMAND` that prints a token for $LAKETUNE_TOKEN_SCOPE")
	flags.BoolVar(&a.targets.S3WritersAreSafe, "s3-writers-are-safe", false,
		"allow writing to S3: your word that no other writer can overwrite a commit")
}
