demo::a: repository
demo::b: repository
demo::c: repository
