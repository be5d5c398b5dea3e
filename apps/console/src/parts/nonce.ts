/** What a `<style>` element needs to pass the page's content security policy. */
export const NONCE = document.querySelector<HTMLElement>('meta[property=csp-nonce]')?.nonce ?? '';
