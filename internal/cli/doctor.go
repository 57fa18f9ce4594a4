package cli

import (
	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/doctor"
	"github.com/laketune/laketune/internal/report"
)

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "doctor TARGET",
		Short:   "Test sign-in, roles and storage, and report what is missing",
		Example: "  laketune doctor abfss://Contoso@onelake.dfs.fabric.microsoft.com/Sales.Lakehouse --write-test",
		Args:    needs("TARGET"),
	}
	writeTest := command.Flags().Bool("write-test", false, "also test uploads, concurrent commits and deletes, in a scratch folder of one table")
	command.RunE = func(command *cobra.Command, args []string) error {
		result, err := doctor.Examine(command.Context(), a.targets, args[0], *writeTest, a.policy.Narrow)
		if err == nil {
			err = show(a, result, (*report.Screen).Doctor)
		}
		switch {
		case err != nil:
			return err
		case result.Has(doctor.Failed):
			return exitStatus(statusFailed)
		case result.Has(doctor.Refused):
			return exitStatus(statusRefused)
		}
		return nil
	}
	return command
}
