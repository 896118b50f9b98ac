package nodeapi

// FailedError says that the node took up a request and failed at it, which a broken connection does not.
type FailedError struct{ Message string }

func (e *FailedError) Error() string { return e.Message }
