package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/engine/engines"
	"github.com/laketune/laketune/internal/engine/fabric"
	"github.com/laketune/laketune/internal/engine/sparkconnect"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/units"
)

// fabricMarker is a file that the machines of Fabric's notebooks have.
const fabricMarker = "/home/trusted-service-user/.trident-context"

// withRouting adds the flags that choose engines.
func (a *app) withRouting(command *cobra.Command) *cobra.Command {
	choiceFlag(command, &a.engines.Engine, "engine", engines.Names(), "what does the work (default auto)")
	sparkURL := command.Flags().String("spark-url", "", "the `URL` of a Spark Connect server, such as sc://HOST:15002 (default $LAKETUNE_SPARK_URL)")
	if command.Name() != "vacuum" {
		sizeFlag(command, &a.engines.LocalLimit, "local-limit", 1, fmt.Sprintf(
			"most of one table that auto rewrites here (default: any size on a disk, else %s, or %s inside Fabric)",
			units.Size(plan.FarLimit), units.Size(plan.InFabricLimit)))
	}
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		// The URL is read here because the complaint about a flag would quote it, token and all.
		if url := cmp.Or(*sparkURL, os.Getenv("LAKETUNE_SPARK_URL")); url != "" {
			if a.engines.Spark.Server, err = sparkconnect.Parse(url); err != nil {
				return usagef("--spark-url: %w", err)
			}
		}
		_, err = os.Stat(fabricMarker)
		a.engines.InFabric = err == nil
		return run(command, args)
	}
	return command
}

// withEngines is withRouting for a command that goes on to do the work.
func (a *app) withEngines(command *cobra.Command) *cobra.Command {
	if command.Name() == "fix" || command.Name() == "serve" {
		command.Flags().IntVar(&a.engines.Fabric.Jobs, "fabric-jobs", fabric.DefaultJobs, "run at most this `COUNT` of jobs in Fabric at once")
	}
	refresh := command.Flags().Bool("refresh-sql-endpoint", false, "afterwards, refresh the SQL endpoint of each lakehouse that changed")
	run := a.withRouting(command).RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("fabric-jobs") && a.engines.Fabric.Jobs < 1 {
			return usagef("--fabric-jobs must be at least 1")
		}
		outcome := run(command, args)
		if !*refresh || command.Context().Err() != nil {
			return outcome
		}
		refreshed, err := a.engines.Readers.SQLEndpoints(command.Context())
		for _, name := range refreshed {
			complain("refreshed the SQL endpoint of " + name)
		}
		if err == nil {
			return outcome
		}
		if errors.As(outcome, new(exitStatus)) { // It has been told, and a failure beats it.
			return err
		}
		return errors.Join(outcome, err)
	}
	return command
}
