package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/capacity"
	"github.com/laketune/laketune/internal/diagnose/capacitydiag"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/units"
)

func (a *app) capacityCommand() *cobra.Command {
	var options capacitydiag.Options
	var sku policy.SKU
	var failOn finding.Severity
	command := &cobra.Command{
		Use:   "capacity [SOURCE...]",
		Short: "Diagnose Spark throttling (HTTP 430) and recommend a SKU or schedule",
		Long: `Diagnose Spark throttling (HTTP 430) and recommend a SKU or schedule.

A SOURCE is a list of Spark sessions in JSON or CSV, - for standard input, or fabric://WORKSPACE for every workspace that
you can see on its capacity. With none, Fabric is asked for your only capacity, or for --capacity.`,
		Example: `  laketune capacity fabric://Contoso --since 7d
  laketune capacity sessions.csv --sku F16 --at 2026-03-02T06:05Z`,
		RunE: func(command *cobra.Command, args []string) error {
			options.SKU = string(cmp.Or(sku, a.policy.SKU))
			result, err := capacitydiag.Diagnose(command.Context(), a.runner().Progress, a.targets.Access, args, options)
			if err == nil {
				err = show(a, result, (*report.Screen).Capacity)
			}
			if err != nil {
				return err
			}
			return statusFor(result.Findings, failOn)
		},
	}
	choiceFlag(command, &sku, "sku", sparkSKUs(), "the Fabric capacity")
	capacityFlags(command, &options)
	spanFlag(command, &options.Period, "since", capacity.LongestPeriod, "study only the sessions of this last period (default and maximum 31d)")
	spanFlag(command, &options.MaxDelay, "max-delay", 24*time.Hour, "the longest that a recommended schedule may delay a job (default 2h)")
	spanFlag(command, &options.Window, "window", 12*time.Hour, "the length of the quiet window (default 1h)")
	choiceFlag(command, &failOn, "fail-on", finding.Severities, "exit with status 3 on a finding at or above this `SEVERITY`")
	return command
}

// sparkSKUs returns the known SKUs, with all the names of a trial capacity.
func sparkSKUs() []policy.SKU {
	skus := policy.SKUs()
	for _, name := range capacity.TrialNames {
		if !slices.Contains(skus, policy.SKU(name)) {
			skus = append(skus, policy.SKU(name))
		}
	}
	return skus
}

// capacityFlags adds the flags for what a list of sessions does not show.
func capacityFlags(command *cobra.Command, options *capacitydiag.Options) {
	flags := command.Flags()
	flags.StringVar(&options.Capacity, "capacity", "", "the capacity's `NAME` or id, where there are several")
	flags.BoolVar(&options.NoJobBurst, "no-job-burst", false, "one job may use only the SKU's base cores")
	flags.BoolVar(&options.Conservative, "conservative", false, "every session reserves its maximum cores")
	for _, count := range []struct {
		value       *int64
		name, usage string
	}{
		{&options.AutoscaleCU, "autoscale-cu", "Spark is billed by autoscale, with this maximum of CU"},
		{&options.SessionCores, "session-cores", "the vCores of a session whose size is not listed (default 8)"},
	} {
		funcFlag(command, count.name, "COUNT", count.usage, func(text string) (err error) {
			const most = 100_000
			*count.value, err = policy.ParseCount(text)
			if err == nil && *count.value > most {
				return fmt.Errorf("must be at most %d", most)
			}
			return err
		})
	}
	refusals := flags.StringArray("at", nil, "explain an HTTP 430 at this `TIME`, in UTC unless it has a zone; may be repeated")
	asOf := flags.String("as-of", "", "the `TIME` at which a file's list was taken (default: the latest in it)")
	// The times are read last, since --date-order may follow them.
	command.PreRunE = func(*cobra.Command, []string) (err error) {
		options.Refusals = make([]time.Time, len(*refusals))
		for i, text := range *refusals {
			options.Refusals[i], err = capacity.ParseTime(text, options.DateOrder)
			if err != nil {
				return usagef("--at %q: %v", text, err)
			}
		}
		if flags.Changed("as-of") {
			options.Now, err = capacity.ParseTime(*asOf, options.DateOrder)
			if err != nil {
				return usagef("--as-of %q: %v", *asOf, err)
			}
		}
		return nil
	}
	choiceFlag(command, &options.DateOrder, "date-order", []capacity.DateOrder{capacity.DayFirst, capacity.MonthFirst}, "the `ORDER` in which to read 01/02/2026")
}

func spanFlag(command *cobra.Command, span *time.Duration, name string, most time.Duration, usage string) {
	funcFlag(command, name, "TIME", usage, func(text string) (err error) {
		*span, err = policy.ParseDuration(text)
		if err == nil && (*span < time.Minute || *span > most) {
			return fmt.Errorf("must be from 1 minute to %s", units.Span(most))
		}
		return err
	})
}
