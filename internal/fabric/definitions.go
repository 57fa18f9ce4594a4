package fabric

import (
	"context"
	"errors"
	"net/http"
)

// The types of the items that run unattended.
const (
	Notebook     = "Notebook"
	DataPipeline = "DataPipeline"
)

// Part is a file of an item's definition.
type Part struct {
	Path    string
	Payload []byte
}

func definitionOf(part Part) map[string]any {
	return map[string]any{"parts": []map[string]any{{"path": part.Path, "payload": part.Payload, "payloadType": "InlineBase64"}}}
}

// Definition reads an item's parts in its default format, which takes write permission on it.
func (c *Client) Definition(ctx context.Context, item Item) ([]Part, error) {
	return c.definition(ctx, item, "")
}

func (c *Client) definition(ctx context.Context, item Item, query string) ([]Part, error) {
	var reply struct{ Definition struct{ Parts []Part } }
	err := c.fabric.operate(ctx, item.under("items")+"/getDefinition"+query, nil, &reply)
	return reply.Definition.Parts, err
}

// CreateItem gives the item with its id. It waits for a name that a deleted item still holds.
func (c *Client) CreateItem(ctx context.Context, item Item, content Part) (created Item, err error) {
	body := map[string]any{
		"displayName": item.DisplayName, "description": item.Description, "type": item.Type, "definition": definitionOf(content),
	}
	err = c.fabric.patiently(ctx, func() error {
		response, err := c.fabric.start(ctx, inWorkspace(item.WorkspaceID)+"/items", body, nil)
		if err != nil {
			return err
		}
		return c.fabric.result(ctx, response, &created)
	})
	if created.WorkspaceID = item.WorkspaceID; err == nil && created.ID == "" {
		err = errors.New("the answer names no id")
	}
	return created, err
}

// UpdateDefinition replaces an item's content, and leaves its name and its description.
func (c *Client) UpdateDefinition(ctx context.Context, item Item, content Part) error {
	return c.fabric.operate(ctx, item.under("items")+"/updateDefinition", map[string]any{"definition": definitionOf(content)}, nil)
}

// DeleteItem also deletes its schedules. It is no error if the item is gone.
func (c *Client) DeleteItem(ctx context.Context, item Item) error {
	return c.fabric.tidy(ctx, http.MethodDelete, item.under("items"))
}
