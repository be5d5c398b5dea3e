import { Button } from '@mantine/core';
import { Compass, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useRouteError } from 'react-router';
import { Empty } from '../parts/loaded.js';
import { Page } from '../parts/page.js';

export function NotFound(): ReactNode {
  const home = (
    <Button component={Link} to="/">
      Go to the overview
    </Button>
  );
  return (
    <Page title="Page not found">
      <Empty icon={Compass} title="Nothing is at this address" action={home} />
    </Page>
  );
}

/** Also shown after an upgrade of the server, when an open tab asks for a file of the old build. */
export function Crashed(): ReactNode {
  const error = useRouteError();
  return (
    <Page title="Something went wrong">
      <Empty
        icon={TriangleAlert}
        title="This page could not be shown"
        action={<Button onClick={() => location.reload()}>Reload</Button>}
      >
        {error instanceof Error ? error.message : 'The cause is not known.'}
      </Empty>
    </Page>
  );
}
