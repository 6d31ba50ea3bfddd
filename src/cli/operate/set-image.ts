import { imageEdit } from '../../actions/containers.js';
import type { CommandSpec } from '../command.js';
import { runContainerEdit, workloadArguments } from './set-containers.js';

export default {
  define(command) {
    workloadArguments(command).argument('<images...>', 'CONTAINER=IMAGE; * stands for every container');
  },
  examples: [
    'trueup set-image shop deploy/web web=registry.example.com/web:1.4.2 --wait',
    'trueup set-image shop cronjob/report main=report:2 --cluster prod --dry-run',
  ],
  run: (cli, command) => runContainerEdit(cli, command, imageEdit),
} satisfies CommandSpec;
