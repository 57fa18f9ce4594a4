//go:build !windows

package auth

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func fileOf(t *testing.T, content []byte) string {
	name := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(name, content, 0o600))
	return name
}

func certificate(t *testing.T) []byte {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	must(t, err)
	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, &key.PublicKey, key)
	must(t, err)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})...)
}

func TestTheEnvironmentChoosesAnApplicationsSignIn(t *testing.T) {
	for _, c := range []struct {
		variables   []string
		method      Method
		field, sent string
	}{
		{[]string{"AZURE_CLIENT_SECRET", secret}, ServicePrincipal, "client_secret", secret},
		{[]string{"AZURE_CLIENT_CERTIFICATE_PATH", fileOf(t, certificate(t))}, ServicePrincipal, "client_assertion", "eyJ"},
		{[]string{"AZURE_FEDERATED_TOKEN_FILE", fileOf(t, []byte("federated"))}, WorkloadIdentity, "client_assertion", "federated"},
		{[]string{"IDENTITY_ENDPOINT", "http://127.0.0.1/token", "IDENTITY_HEADER", "h"}, ManagedIdentity, "resource", "https://storage.azure.com"},
	} {
		t.Run(c.variables[0], func(t *testing.T) {
			isolate(t, append(c.variables, "AZURE_TENANT_ID", "tenant", "AZURE_CLIENT_ID", "application")...)
			server := &entra{}
			credential := &Credential{transport: server}
			if method, err := credential.Chosen(); method != c.method {
				t.Fatalf("chose %s, %v", method, err)
			}
			wantToken(t, credential, StorageScope, "token-1")
			wantToken(t, credential, FabricScope, "token-2")
			wantToken(t, credential, StorageScope, "token-1")
			if asked := server.asked[0]; !strings.HasPrefix(asked.Get(c.field), c.sent) || asked.Get("client_id") != "application" {
				t.Errorf("asked with %v", asked)
			}
		})
	}
}

func TestTheAzureCLI(t *testing.T) {
	isolate(t)
	install(t, "az", `case "$*" in *"--resource https://storage.azure.com"*"--tenant other"*) `+
		`echo '{"accessToken": "from-az", "expires_on": 4000000000}';; esac`)
	wantToken(t, &Credential{Tenant: "other"}, StorageScope, "from-az")
}

func TestADeviceCodeIsShown(t *testing.T) {
	isolate(t, "LAKETUNE_AUTH", " Device-Code ")
	var shown string
	wantToken(t, &Credential{Tenant: "tenant", transport: &entra{}, Prompt: func(message string) { shown = message }}, StorageScope, "token-1")
	if shown != "Enter ABC" {
		t.Errorf("showed %q", shown)
	}
}

// The browser is a script that notes its address, and the test plays Entra's redirect to the waiting program.
func TestTheBrowser(t *testing.T) {
	isolate(t)
	noted := fileOf(t, nil)
	for _, opener := range []string{"xdg-open", "open"} {
		install(t, opener, `printf %s "$1" >`+noted)
	}
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(time.Millisecond) {
			text, _ := os.ReadFile(noted)
			if page, _ := url.Parse(string(text)); strings.HasPrefix(page.Query().Get("redirect_uri"), "http://localhost:") {
				fields := url.Values{"code": {"granted"}, "state": page.Query()["state"]}
				if response, err := http.PostForm(page.Query().Get("redirect_uri")+"?"+fields.Encode(), fields); err == nil { //nolint:noctx // It is loopback.
					_ = response.Body.Close()
				}
				return
			}
		}
	}()
	server := &entra{}
	wantToken(t, &Credential{Method: Browser, Tenant: "tenant", transport: server}, StorageScope, "token-1")
	if server.asked[0].Get("code") != "granted" {
		t.Errorf("asked with %v", server.asked)
	}
}

func TestFailuresNameTheCauseAndTheNextStep(t *testing.T) {
	principal := []string{"AZURE_TENANT_ID", "tenant", "AZURE_CLIENT_ID", "failing", "AZURE_CLIENT_SECRET", secret}
	for _, c := range []struct {
		variables []string
		az, want  string
	}{
		{nil, "", "not signed in to Azure: install the Azure CLI"},
		{nil, "echo 'ERROR: AADSTS700082: The refresh token has expired. More' >&2; exit 1", "has expired): run az login"},
		{[]string{"LAKETUNE_AUTH", "password"}, "", "must be one of"},
		{principal, "", "(AADSTS7000215: Invalid secret REDACTED): check AZURE_TENANT_ID"},
		{principal[2:], "", "a variable is not set"},
		{[]string{"LAKETUNE_TOKEN_COMMAND", "echo " + secret + " >&2; exit 3"}, "", "exit status 3"},
		{[]string{"LAKETUNE_TOKEN_COMMAND", "echo Your token is " + secret}, "", "something other than one token"},
	} {
		if isolate(t, c.variables...); c.az != "" {
			install(t, "az", c.az)
		}
		credential := &Credential{transport: &entra{refusal: "AADSTS7000215: Invalid secret " + secret + ". Trace ID: 1"}}
		_, err := credential.Token(t.Context(), StorageScope)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestWhatATokenCommandMayPrint(t *testing.T) {
	isolate(t)
	for _, command := range []string{
		`echo $LAKETUNE_TOKEN_AUDIENCE`, `printf '\357\273\277"storage"\r\n'`, `echo Bearer storage`,
		`echo '{"accessToken": "storage", "expires_on": 4000000000}'`,
	} {
		wantToken(t, &Credential{TokenCommand: command}, StorageScope, "storage")
	}
	wantToken(t, &Credential{TokenCommand: `echo $LAKETUNE_TOKEN_AUDIENCE`}, FabricScope, "pbi")
}
