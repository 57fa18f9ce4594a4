package target

// Subject names the table that a result is about.
type Subject struct {
	Name     string `json:"name"`
	Location string `json:"location"`
}

// Subject returns the table's names.
func (t Table) Subject() Subject { return Subject{t.Name, t.Location} }
