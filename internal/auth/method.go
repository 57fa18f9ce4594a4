package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/laketune/laketune/internal/web"
)

// Method is a way to sign in.
type Method string

// The methods.
const (
	Auto             Method = "auto"
	CLI              Method = "cli"
	Browser          Method = "browser"
	DeviceCode       Method = "device-code"
	ServicePrincipal Method = "service-principal"
	ManagedIdentity  Method = "managed-identity"
	WorkloadIdentity Method = "workload-identity"
	Command          Method = "command"
)

// Methods lists the methods that a user may select.
var Methods = []Method{Auto, CLI, Browser, DeviceCode, ServicePrincipal, ManagedIdentity, WorkloadIdentity, Command}

func (c *Credential) asked() Method {
	return cmp.Or(c.Method, Method(strings.ToLower(strings.TrimSpace(os.Getenv("LAKETUNE_AUTH")))), Auto)
}

func (c *Credential) command() string {
	return cmp.Or(c.TokenCommand, os.Getenv("LAKETUNE_TOKEN_COMMAND"))
}

// Named reports whether the user chose a method explicitly. It then takes precedence over a storage key in the
// environment.
func (c *Credential) Named() bool { return c.asked() != Auto }

// Chosen returns the method in use. Auto selects the first one that the environment configures, and never falls back to
// another identity. It neither opens a browser nor probes for a metadata service.
func (c *Credential) Chosen() (Method, error) {
	switch asked := c.asked(); {
	case !slices.Contains(Methods, asked):
		return "", &Error{fmt.Sprintf("LAKETUNE_AUTH is %q, and must be one of %v", asked, Methods)}
	case asked != Auto:
		return asked, nil
	case c.command() != "":
		return Command, nil
	case anySet("AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PATH"):
		return ServicePrincipal, nil
	case anySet("AZURE_FEDERATED_TOKEN_FILE"):
		return WorkloadIdentity, nil
	case anySet("IDENTITY_ENDPOINT"):
		return ManagedIdentity, nil
	}
	if _, err := exec.LookPath("az"); err != nil {
		return "", &Error{"not signed in to Azure: install the Azure CLI and run az login, or pass --auth browser, " +
			"--auth device-code or --auth managed-identity, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET"}
	}
	return CLI, nil
}

func anySet(variables ...string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return os.Getenv(name) != "" })
}

func (c *Credential) newSource(method Method) (azcore.TokenCredential, error) {
	client := azcore.ClientOptions{Transport: c.transport}
	if c.transport == nil {
		client.Transport = web.Client()
	}
	tenant := cmp.Or(c.Tenant, os.Getenv("AZURE_TENANT_ID"))
	clientID := os.Getenv("AZURE_CLIENT_ID")
	switch method {
	case CLI:
		return azidentity.NewAzureCLICredential(&azidentity.AzureCLICredentialOptions{TenantID: tenant})
	case Browser:
		return azidentity.NewInteractiveBrowserCredential(
			&azidentity.InteractiveBrowserCredentialOptions{ClientOptions: client, TenantID: tenant, ClientID: clientID})
	case DeviceCode:
		return azidentity.NewDeviceCodeCredential(&azidentity.DeviceCodeCredentialOptions{
			ClientOptions: client, TenantID: tenant, ClientID: clientID, UserPrompt: c.promptForCode,
		})
	case ServicePrincipal:
		return servicePrincipal(tenant, clientID, client)
	case ManagedIdentity:
		options := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: client}
		if clientID != "" {
			options.ID = azidentity.ClientID(clientID)
		}
		return azidentity.NewManagedIdentityCredential(options)
	case WorkloadIdentity:
		return azidentity.NewWorkloadIdentityCredential(
			&azidentity.WorkloadIdentityCredentialOptions{ClientOptions: client, TenantID: tenant})
	default:
		return tokenCommand(c.command()), nil
	}
}

func (c *Credential) promptForCode(_ context.Context, code azidentity.DeviceCodeMessage) error {
	if c.Prompt == nil {
		return errors.New("there is nobody to show the code to")
	}
	c.Prompt(code.Message)
	return nil
}

func servicePrincipal(tenant, clientID string, client azcore.ClientOptions) (azcore.TokenCredential, error) {
	secret := os.Getenv("AZURE_CLIENT_SECRET")
	certificatePath := os.Getenv("AZURE_CLIENT_CERTIFICATE_PATH")
	if tenant == "" || clientID == "" || secret+certificatePath == "" {
		return nil, errors.New("a variable is not set")
	}
	if secret != "" {
		return azidentity.NewClientSecretCredential(tenant, clientID, secret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: client})
	}
	content, err := os.ReadFile(certificatePath)
	if err != nil {
		return nil, err
	}
	certificates, key, err := azidentity.ParseCertificates(content, []byte(os.Getenv("AZURE_CLIENT_CERTIFICATE_PASSWORD")))
	if err != nil {
		return nil, err
	}
	return azidentity.NewClientCertificateCredential(tenant, clientID, certificates, key,
		&azidentity.ClientCertificateCredentialOptions{ClientOptions: client})
}
