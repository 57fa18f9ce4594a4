package azure

import "testing"

func TestVariablesServeOnlyTheAccountThatTheyName(t *testing.T) {
	for settings, want := range map[accountSettings]bool{
		{sas: "sig=x"}: true,
		{account: "prod", endpoint: "https://proxy.example"}: true,
		{endpoint: "https://prod.blob.core.windows.net"}:     true,
		{endpoint: "http://127.0.0.1:10000/prod"}:            true,
		{account: "test"}: false,
		{endpoint: "https://test.blob.core.windows.net"}: false,
		{endpoint: "http://127.0.0.1:10000/test"}:        false,
		{endpoint: "https://proxy.example"}:              false,
	} {
		if settings.areFor("prod") != want {
			t.Errorf("%+v: want %v", settings, want)
		}
	}
}
