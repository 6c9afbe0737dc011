import type { ObjectStore } from '../../core/ports.ts';
import {
  accountAlertsRepository,
  channelStateRepository,
  failedRunRepository,
  type Notification,
} from '../../storage/notifications.ts';
import type { Redactor } from './redactor.ts';

function redactNotification(redactor: Redactor, notification: Notification): Notification[] {
  const accountIds = notification.account_ids.filter((id) => !redactor.isPurgedAccount(id));
  if (accountIds.length === 0) return [];
  if (!('site_url' in notification)) {
    return [{ ...notification, failures: redactor.redactFailures(notification.failures) }];
  }
  return redactor.isPurgedName(notification.site_url) ? [] : [{ ...notification, account_ids: accountIds }];
}

export async function redactNotifications(store: ObjectStore, redactor: Redactor): Promise<void> {
  await accountAlertsRepository.updateAll(store, (document) => {
    if (redactor.isPurgedAccount(document.accountId)) return undefined;
    return {
      ...document,
      alerts: document.alerts.filter(({ site_url }) => !redactor.isPurgedName(site_url)),
      endedAlerts: document.endedAlerts.filter(({ siteUrl }) => !redactor.isPurgedName(siteUrl)),
    };
  });
  await failedRunRepository.updateAll(store, (run) =>
    redactor.isPurgedAccount(run.accountId) ? undefined : { ...run, failures: redactor.redactFailures(run.failures) },
  );
  await channelStateRepository.updateAll(store, (state) => ({
    ...state,
    openProblems: state.openProblems.flatMap((problem) =>
      redactNotification(redactor, problem.notification).map((notification) => ({ ...problem, notification })),
    ),
    outbox: state.outbox.flatMap((notification) => redactNotification(redactor, notification)),
  }));
}
