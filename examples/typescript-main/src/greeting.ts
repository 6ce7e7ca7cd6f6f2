// The program imports this file, so an edit here rolls the pods.
export function greet(name: string | null): string {
  return `Hello, ${name || "world"}!`;
}
