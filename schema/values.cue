package schema

#Id: =~"^[A-Za-z][A-Za-z0-9_-]*$" & !~"^(params|secret|stack)$" |
	error("must be a letter, then letters, digits, - or _, and none of params, secret and stack")

#Word: =~"^[A-Za-z0-9_][A-Za-z0-9_-]*$" | error("must be letters, digits, - or _")

#Label: =~"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$" |
	error("must be at most 63 lower-case letters, digits or -, with no - at either end")

#OtherStage: =~"^[a-z0-9*]([a-z0-9*-]{0,61}[a-z0-9*])?$" & !="default" |
	error("must be at most 63 lower-case letters, digits, - or *, with no - at either end")

#StagePattern: =~"^[a-z0-9*]([a-z0-9*-]{0,61}[a-z0-9*])?$" |
	error("must be at most 63 lower-case letters, digits, - or *, with no - at either end")

#Filled: !="" & string | error("must be filled in")

// A number or a boolean is taken as text, spelt as it was typed.
#Text: string | number | bool

#Texts: [string]: #Text

#Count: int & >=0 & <=2147483647 | error("must be a whole number from 0 to 2147483647")

#Positive: int & >=1 & <=2147483647 | error("must be a whole number from 1 to 2147483647")

#Port: int & >=1 & <=65535 | error("must be a port from 1 to 65535")
