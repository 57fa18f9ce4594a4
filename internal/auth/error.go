package auth

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/laketune/laketune/internal/web"
)

// Error is a failed sign-in. Its message names the cause and the next step, and holds no secret.
type Error struct{ message string }

func (e *Error) Error() string { return e.message }

// NonRetriable stops Azure's retry policy.
func (*Error) NonRetriable() {}

var nextSteps = map[Method]string{
	CLI:              "run az login",
	Browser:          "try again, with --tenant if the data is in another tenant, or use --auth device-code",
	DeviceCode:       "try again, with --tenant if the data is in another tenant",
	ServicePrincipal: "check AZURE_TENANT_ID, AZURE_CLIENT_ID, and AZURE_CLIENT_SECRET or AZURE_CLIENT_CERTIFICATE_PATH",
	ManagedIdentity:  "give this machine an identity, and set AZURE_CLIENT_ID if it is user-assigned",
	WorkloadIdentity: "check AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_FEDERATED_TOKEN_FILE",
	Command:          "--token-command or LAKETUNE_TOKEN_COMMAND must print a fresh token for $LAKETUNE_TOKEN_SCOPE",
}

var (
	// entraPattern finds the first sentence of Entra's own explanation in the SDK's dump of a response.
	entraPattern = regexp.MustCompile(`AADSTS\d+: .*?(\. |\\r|"|\n|$)`)
	// descriptionPattern does the same for the services that hand out managed identities.
	descriptionPattern = regexp.MustCompile(`"(?:error_description|message)": *"([^"]+)`)
)

func failure(method Method, err error) error {
	cause, _, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n")
	if entra := entraPattern.FindStringSubmatch(err.Error()); entra != nil {
		cause = strings.TrimSuffix(entra[0], entra[1])
	} else if description := descriptionPattern.FindStringSubmatch(err.Error()); description != nil {
		cause = description[1]
	}
	cause, _, _ = strings.Cut(cause, " To troubleshoot")
	if secret := os.Getenv("AZURE_CLIENT_SECRET"); secret != "" {
		cause = strings.ReplaceAll(cause, secret, "REDACTED")
	}
	return &Error{fmt.Sprintf("sign-in by %s failed (%s): %s", method, web.Redact(strings.TrimRight(cause, ". \r")), nextSteps[method])}
}
